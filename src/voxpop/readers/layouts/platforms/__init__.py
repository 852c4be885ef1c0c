"""The replies of prediction markets' APIs, as saved."""

from voxpop.readers.layouts.platforms import kalshi, manifold, polymarket

LAYOUTS = (manifold, polymarket, kalshi)
