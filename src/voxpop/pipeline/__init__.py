"""What the jobs share: from a source and the options to a `Study`, and from there to a `Result`."""
