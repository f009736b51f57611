"""Write pairs.tsv: English sentences from a small grammar, each with French translations.

Some nouns have several French words, not all of one gender, and the article comes first. So the
likeliest first word need not start the likeliest sentence, which is what a beam search is for.
"""

import random
from pathlib import Path

# A sentence is written once with each of its noun's translations, so a repeat makes one likelier.
THINGS = {
    "car": "la voiture, la voiture, le véhicule, le tacot, le bolide",
    "bike": "le vélo, le vélo, la bicyclette",
    "boat": "le bateau, le bateau, la barque",
    "book": "le livre, le livre, le bouquin",
    "house": "la maison",
    "coat": "le manteau",
    "key": "la clé",
    "table": "la table",
    "chair": "la chaise",
    "shirt": "la chemise",
    "suitcase": "la valise",
    "lamp": "la lampe",
    "cup": "la tasse",
    "hat": "le chapeau",
    "bag": "le sac",
    "pen": "le stylo",
    "knife": "le couteau",
    "umbrella": "le parapluie",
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


def noun_phrase(thing, described, definite=False):
    """Return the English, the French, and whether that is feminine."""
    noun, french_article, word = thing
    determiner = random.choice(
        ["the", "the", *(d for d in DETERMINERS if d != "a" or not definite)]
    )
    feminine = french_article == "la"
    if described:
        adjective = random.choice(list(ADJECTIVES))
        form, before = ADJECTIVES[adjective][feminine], ADJECTIVES[adjective][2]
        noun, word = f"{adjective} {noun}", f"{form} {word}" if before else f"{word} {form}"
    article = "an" if determiner == "a" and noun[0] in "aeiou" else determiner
    return f"{article} {noun}", f"{DETERMINERS[determiner][feminine]} {word}", feminine


def description(thing):
    english, french, feminine = noun_phrase(thing, described=False, definite=True)
    adjective = random.choice(list(ADJECTIVES))
    verb = random.choice([("is", "est")] * 2 + [("is not", "n'est pas"), ("is very", "est très")])
    return (
        f"{english} {verb[0]} {adjective}",
        f"{french} {verb[1]} {ADJECTIVES[adjective][feminine]}",
    )


def location(thing):
    english, french, _ = noun_phrase(thing, random.random() < 0.5, definite=True)
    if random.random() < 0.3:
        return f"where is {english}?", f"où est {french} ?"
    place = random.choice(list(PLACES))
    return f"{english} is {place}", f"{french} est {PLACES[place]}"


def action(thing):
    subject, verb = random.choice(list(SUBJECTS)), random.choice(list(VERBS))
    pronoun, person = weighted(SUBJECTS[subject])
    form, third = VERBS[verb].split()[person], subject in ("he", "she")
    english, french, _ = noun_phrase(thing, random.random() < 0.5)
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


def translations(seed):
    noun = random.Random(-seed).choice(list(THINGS))
    for french in THINGS[noun].split(", "):
        random.seed(f"sentence {seed}")
        yield random.choice([description, location, action, action])((noun, *french.split()))


if __name__ == "__main__":
    pairs = [pair for seed in range(3000) for pair in translations(seed)][:4000]
    random.shuffle(pairs)
    lines = "".join(f"{english}\t{french}\n" for english, french in pairs)
    Path(__file__).with_name("pairs.tsv").write_text(lines, encoding="utf-8")
