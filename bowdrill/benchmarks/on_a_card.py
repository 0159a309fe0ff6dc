"""The conformance suite, as `doctor --gpu` runs it. `stages.py` gives it its back end."""

from bowdrill.testing.conformance import Conformance


class TestCard(Conformance):
    """All that a back end must do."""
