"""Text that programs write in the place of a name: padding, and whole numbers as floats."""

import polars as pl

# Nan and Nat are people, so the case counts in the shortest of these.
_PADDING = (
    r"^[(\[<#]?(NaN|nan|NAN|NaT|NA|na|(?i:n/a|n\.a\.|null|none|blank)|\\N|\p{Dash}+|\?)[)\]>]?$"
)
# Beside these, NA is North America.
_REGIONS = ("EU", "EUW", "EMEA", "APAC", "LATAM", "SA", "AF", "OC", "OCE")
AS_FLOAT = r"^(-?[1-9][0-9]*|0)\.0+$"


def are_padding(names: pl.Series) -> pl.Series:
    """Which of these names only fill an empty cell.

    >>> are_padding(pl.Series(["NaN", "<NA>", "-", "Nan"])).to_list()
    [True, True, True, False]
    """
    found = names.str.contains(_PADDING).fill_null(False)
    return found & names.ne_missing("NA") if names.is_in(_REGIONS).any() else found


def as_ids(ids: pl.Series) -> pl.Series:
    """Text ids without the ".0" that one blank in their column makes pandas write.

    >>> as_ids(pl.Series(["101.0", "07", "1.10"])).to_list()
    ['101', '07', '1.10']
    """
    return ids.str.replace(AS_FLOAT, "$1") if ids.str.contains(".0", literal=True).any() else ids


def without_float_marks(ids: pl.Series) -> pl.Series:
    """As `as_ids`, but only if every id is so written. Beside 1.1, the id 1.0 is meant."""
    floats = all(part.str.contains(AS_FLOAT).all() for part in (ids[:100], ids))
    return as_ids(ids) if floats else ids
