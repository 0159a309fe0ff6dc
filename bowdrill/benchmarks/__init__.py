"""`bowdrill bench`: our framework beside its peers, in one run and on equal threads."""
