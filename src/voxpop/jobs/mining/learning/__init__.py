"""Supervised learning on a matrix of features, with reasons, in a form that JSON can hold."""
