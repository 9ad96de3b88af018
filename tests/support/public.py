"""The public Python API, as the tests walk it."""

import lanewise as lw

PUBLIC = {
    f"{prefix}{name}": getattr(module, name)
    for prefix, module in [("", lw), ("core.", lw.core)]
    for name in sorted(module.__all__)
}


def members_of(kind):
    """Return, by name, the public attributes that Lanewise gives a class, as it stores them."""
    ours = [base for base in reversed(kind.__mro__) if base.__module__.startswith("lanewise")]
    members = {name: value for base in ours for name, value in vars(base).items()}
    return {name: members[name] for name in sorted(members) if not name.startswith("_")}
