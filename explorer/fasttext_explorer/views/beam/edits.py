"""Forcing and banning the candidate under the cursor. Doing either again lifts it."""

from dataclasses import replace

from fasttext_engine.search import Settings

Tokens = tuple[str, ...]  # a candidate's, by their names in the vocabulary


def forced(settings: Settings, tokens: Tokens) -> Settings:
    is_forced = settings.prefix[: len(tokens)] == tokens
    return replace(settings, prefix=tokens[:-1] if is_forced else tokens)


def banned(settings: Settings, tokens: Tokens, everywhere: bool) -> Settings:
    token, here = tokens[-1], (len(tokens), tokens[-1])
    others = tuple(ban for ban in settings.banned_at if ban != here)
    if token in settings.banned or (here in settings.banned_at and not everywhere):
        kept = tuple(ban for ban in settings.banned if ban != token)
        return replace(settings, banned=kept, banned_at=others)
    # A forced token would overrule the ban, so the prefix now stops short of it.
    steps = [n for n, word in enumerate(settings.prefix) if word == token]
    stop = next((n for n in steps if everywhere or n + 1 == len(tokens)), None)
    settings = replace(settings, prefix=settings.prefix[:stop], banned_at=others)
    if everywhere:
        return replace(settings, banned=(*settings.banned, token))
    return replace(settings, banned_at=(*others, here))
