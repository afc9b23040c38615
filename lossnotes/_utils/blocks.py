"""Work through long arrays a block at a time, which is several times quicker than all at once."""

BLOCK = 16_384  # rows whose temporaries stay in the processor's cache


def blocks(length: int, size: int = BLOCK) -> list[slice]:
    """Cut `length` rows into slices of at most `size`."""
    return [slice(start, start + size) for start in range(0, length, size)]
