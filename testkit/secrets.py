"""Secrets as machines make them, from a seed."""

import string

_ALPHABETS = (string.ascii_letters + string.digits, "0123456789abcdef", string.ascii_letters + string.digits + "-_")


def random_secret(chance):
    """A number or a token. It is long enough not to turn up by chance among a recording's times."""
    if chance.random() < 0.2:
        return 10 * chance.randrange(10**10, 10**14) + 1
    return "k" + "".join(chance.choices(chance.choice(_ALPHABETS), k=chance.randint(16, 40)))
