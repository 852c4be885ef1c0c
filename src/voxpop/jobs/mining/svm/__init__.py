"""The exact incremental SVM of Cauwenberghs and Poggio."""
