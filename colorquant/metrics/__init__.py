"""How well a result looks beside its original."""
