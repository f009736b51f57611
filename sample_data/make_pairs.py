"""Write pairs.tsv: English sentences from a small grammar, each with French translations.

Many nouns have several French words, not all of one gender, and the article comes first. So the
likeliest first word need not start the likeliest sentence, which is what a beam search is for.
"""

import random
from pathlib import Path

# English, then French choices as (gender, word, weight).
THINGS = {
    "bike": [("m", "vélo", 3), ("f", "bicyclette", 1)],
    "car": [("f", "voiture", 8), ("m", "véhicule", 4), ("m", "tacot", 4), ("m", "bolide", 4)],
    "boat": [("m", "bateau", 3), ("f", "barque", 1)],
    "book": [("m", "livre", 3), ("m", "bouquin", 1)],
    "coat": [("m", "manteau", 3), ("f", "veste", 1)],
    "house": [("f", "maison", 1)],
    "key": [("f", "clé", 1)],
    "table": [("f", "table", 1)],
    "chair": [("f", "chaise", 1)],
    "shirt": [("f", "chemise", 1)],
    "suitcase": [("f", "valise", 1)],
    "lamp": [("f", "lampe", 1)],
    "cup": [("f", "tasse", 1)],
    "hat": [("m", "chapeau", 1)],
    "bag": [("m", "sac", 1)],
    "pen": [("m", "stylo", 1)],
    "knife": [("m", "couteau", 1)],
    "umbrella": [("m", "parapluie", 1)],
}
# Masculine, feminine, and whether it stands before its noun.
ADJECTIVES = {
    "red": ("rouge", "rouge", False),
    "green": ("vert", "verte", False),
    "white": ("blanc", "blanche", False),
    "black": ("noir", "noire", False),
    "blue": ("bleu", "bleue", False),
    "heavy": ("lourd", "lourde", False),
    "broken": ("cassé", "cassée", False),
    "old": ("vieux", "vieille", True),
    "big": ("grand", "grande", True),
    "pretty": ("joli", "jolie", True),
}
DETERMINERS = {
    "the": ("le", "la"),
    "a": ("un", "une"),
    "my": ("mon", "ma"),
    "this": ("ce", "cette"),
    "his": ("son", "sa"),
    "her": ("son", "sa"),
}
# French choices as (pronoun, person, weight), where person indexes a verb's forms.
SUBJECTS = {
    "I": [("je", 0, 1)],
    "you": [("tu", 1, 3), ("vous", 4, 2)],
    "he": [("il", 2, 1)],
    "she": [("elle", 2, 1)],
    "we": [("nous", 3, 3), ("on", 2, 2)],
    "they": [("ils", 5, 3), ("elles", 5, 1)],
}
VERBS = {
    "see": "vois vois voit voyons voyez voient",
    "want": "veux veux veut voulons voulez veulent",
    "sell": "vends vends vend vendons vendez vendent",
    "take": "prends prends prend prenons prenez prennent",
    "find": "trouve trouves trouve trouvons trouvez trouvent",
    "keep": "garde gardes garde gardons gardez gardent",
    "clean": "nettoie nettoies nettoie nettoyons nettoyez nettoient",
}
PLACES = {
    "here": "ici",
    "in the garden": "dans le jardin",
    "behind the school": "derrière l'école",
    "near the station": "près de la gare",
}
TIMES = {"today": "aujourd'hui", "now": "maintenant", "on Monday": "lundi"}


def weighted(choices):
    return random.choices(choices, [choice[-1] for choice in choices])[0][:-1]


def noun_phrase(described, definite=False):
    """Return the English, the French, and whether that is feminine."""
    noun = random.choices(list(THINGS), [len(words) for words in THINGS.values()])[0]
    determiner = random.choice(
        ["the", "the", *(d for d in DETERMINERS if d != "a" or not definite)]
    )
    gender, word = weighted(THINGS[noun])
    feminine = gender == "f"
    if described:
        adjective = random.choice(list(ADJECTIVES))
        form, before = ADJECTIVES[adjective][feminine], ADJECTIVES[adjective][2]
        noun, word = f"{adjective} {noun}", f"{form} {word}" if before else f"{word} {form}"
    article = "an" if determiner == "a" and noun[0] in "aeiou" else determiner
    return f"{article} {noun}", f"{DETERMINERS[determiner][feminine]} {word}", feminine


def description():
    english, french, feminine = noun_phrase(described=False, definite=True)
    adjective = random.choice(list(ADJECTIVES))
    verb = random.choice([("is", "est")] * 2 + [("is not", "n'est pas"), ("is very", "est très")])
    return (
        f"{english} {verb[0]} {adjective}",
        f"{french} {verb[1]} {ADJECTIVES[adjective][feminine]}",
    )


def location():
    english, french, _ = noun_phrase(random.random() < 0.5, definite=True)
    if random.random() < 0.3:
        return f"where is {english}?", f"où est {french} ?"
    place = random.choice(list(PLACES))
    return f"{english} is {place}", f"{french} est {PLACES[place]}"


def action():
    subject, verb = random.choice(list(SUBJECTS)), random.choice(list(VERBS))
    pronoun, person = weighted(SUBJECTS[subject])
    form, third = VERBS[verb].split()[person], subject in ("he", "she")
    english, french, _ = noun_phrase(random.random() < 0.5)
    if random.random() < 0.25:
        verb, form = f"{'does' if third else 'do'} not {verb}", f"ne {form} pas"
        article, rest = french.split(" ", 1)
        french = f"de {rest}" if article in ("un", "une") else french
    elif third:
        verb += "s"
    if random.random() < 0.25:
        time = random.choice(list(TIMES))
        english, french = f"{english} {time}", f"{french} {TIMES[time]}"
    return f"{subject} {verb} {english}", f"{pronoun} {form} {french}"


if __name__ == "__main__":
    random.seed(1)
    pairs = [random.choice([description, location, action, action])() for _ in range(4000)]
    lines = "".join(f"{english}\t{french}\n" for english, french in pairs)
    Path(__file__).with_name("pairs.tsv").write_text(lines, encoding="utf-8")
