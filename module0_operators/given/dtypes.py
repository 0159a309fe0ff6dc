"""The four kinds of number that the framework computes with."""

from enum import StrEnum


class DType(StrEnum):
    """A kind of number. Each can stand in for those before it, and each is its NumPy name."""

    bool = "bool"
    int64 = "int64"
    float32 = "float32"
    float64 = "float64"

    def __init__(self, name: str) -> None:
        self.is_floating_point = name.startswith("float")

    def __repr__(self) -> str:
        return f"torch.{self.value}"


RANK = {dtype: rank for rank, dtype in enumerate(DType)}


def widest(*dtypes: DType) -> DType:
    """Return the dtype that can stand in for all of these. With int64, float32 stays float32."""
    return max(dtypes, key=RANK.__getitem__)
