"""Every command, with its module and its line of help."""

# Each command is the function of its name, with underscores, in the module given here.
COMMANDS = {
    "Classify": {
        "train": ("training", "Train a classifier, choosing its settings from the data"),
        "explain": ("explaining", "Show why a text gets its label"),
        "evaluate": ("evaluating", "Score a classifier or a decoder, and list its worst errors"),
        "audit": ("auditing", "Find faults and suspect labels in a data file"),
        "subwords": ("subwords", "List a word's n-grams, and what shares their buckets"),
        "huffman": ("huffman", "Show the label tree, and a text's path through it"),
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
        "quantize": ("quantizing", "Compress a classifier into a .ftz"),
        "test": ("predicting", "Measure precision and recall on a labelled file"),
        "test-label": ("predicting", "Measure them for each label"),
        "predict": ("predicting", "Label each line, or with -output, each row of a table"),
        "predict-prob": ("predicting", "Label each line, with probabilities"),
        "print-word-vectors": ("vectors", "Print the vector of each word on standard input"),
        "print-sentence-vectors": ("vectors", "Print the vector of each line on standard input"),
        "print-ngrams": ("vectors", "Print the vectors of a word's n-grams"),
        "nn": ("vectors", "Find the nearest words to a word"),
        "analogies": ("vectors", "Find the nearest words to A - B + C"),
        "dump": ("vectors", "Print a model's settings, dictionary or matrices"),
    },
    "Window": {"desktop": ("desktop", "Open the app in its own window")},
}
MODULES = {name: module for group in COMMANDS.values() for name, (module, _) in group.items()}
