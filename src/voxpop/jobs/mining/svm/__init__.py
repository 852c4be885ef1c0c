"""The exact incremental SVM of Cauwenberghs and Poggio."""

from voxpop.jobs.mining.svm.classifier import IncrementalSVC

__all__ = ["IncrementalSVC"]
