"""Every command, with its module and its line of help."""

# Each command is the function of its name, with underscores, in the module given here.
COMMANDS = {
    "Classify": {
        "train": ("training", "Train a classifier, choosing its settings from the data"),
        "explain": ("explaining", "Show why a text gets its label"),
        "evaluate": ("evaluating", "Scores and worst errors, of a classifier or a decoder"),
        "audit": ("auditing", "Find faults and suspect labels in a data file"),
        "subwords": ("subwords", "A word's n-grams, buckets and collisions"),
        "huffman": ("huffman", "The label tree, and a text's path through it"),
        "score": ("scoring", "Label many files, here or on a Dask cluster"),
        "filter": ("filtering", "Keep the documents of a corpus that score highest for a label"),
        "shrink": ("shrinking", "Write a smaller .bin with the same probabilities"),
    },
    "Generate": {
        "seq2seq": ("seq2seq", "Train an encoder-decoder on source/target pairs"),
        "generate": ("decoding", "Write one output line for each input line"),
        "beam": ("decoding", "Show a beam search step by step"),
    },
    "fastText's commands": {
        "supervised": ("training", "Train a classifier with fastText's defaults"),
        "skipgram": ("training", "Train word vectors with skipgram"),
        "cbow": ("training", "Train word vectors with cbow"),
        "quantize": ("quantizing", "Shrink a classifier into a .ftz"),
        "test": ("predicting", "Precision and recall on a labelled file"),
        "test-label": ("predicting", "The same for each label"),
        "predict": ("predicting", "The likeliest labels of each line"),
        "predict-prob": ("predicting", "The same, with probabilities"),
        "print-word-vectors": ("vectors", "The vector of each word on standard input"),
        "print-sentence-vectors": ("vectors", "The vector of each line on standard input"),
        "print-ngrams": ("vectors", "The vectors of a word's n-grams"),
        "nn": ("vectors", "Nearest words"),
        "analogies": ("vectors", "Words nearest to A - B + C"),
        "dump": ("vectors", "A model's settings, dictionary or matrices"),
    },
    "Window": {"desktop": ("desktop", "Open the app in its own window")},
}
MODULES = {name: module for group in COMMANDS.values() for name, (module, _) in group.items()}
