"""Print a formula."""

from lossnotes.losses._engine.formula import Atom, Terms


def describe(terms: Terms) -> str:
    """Write a formula out for people."""
    names = {"u": "(1-q)", "nlq": "(-log(q))", "nlu": "(-log(1-q))", "sum": ""}

    def factor(atom: Atom, power: float) -> str:
        arguments = ", ".join(describe(part) for part in atom[1:] if isinstance(part, tuple))
        text = names.get(atom[0], str(atom[0])) + (f"({arguments})" if arguments else "")
        return text if power == 1 else f"{text}**{power:g}"

    products = (
        "*".join([f"{c:g}"] * (c != 1 or not factors) + [factor(*each) for each in factors])
        for c, factors in terms
    )
    return " + ".join(products).replace("+ -", "- ") or "0"
