"""What `generate` in transformers returns, in the form of our hypotheses."""

import torch


def reference(model, tokenizer, prompt, width, length_penalty, **options):
    """Return (tokens, score) for each of the `width` outputs, best first."""
    inputs = tokenizer(prompt, return_tensors="pt")
    output = model.generate(
        input_ids=inputs["input_ids"],
        attention_mask=inputs["attention_mask"],
        num_beams=width,
        num_return_sequences=width,
        return_dict_in_generate=True,
        output_scores=True,
        **({"length_penalty": length_penalty} if width > 1 else {}),
        **options,
    )
    start = 1 if model.config.is_encoder_decoder else inputs["input_ids"].shape[1]
    written = output.sequences[:, start:].tolist()
    if width == 1:  # a greedy search has no score of its own
        log_probs = torch.cat(output.scores).log_softmax(-1)[range(len(written[0])), written[0]]
        return [(tuple(written[0]), log_probs.sum().item() / len(log_probs) ** length_penalty)]
    lengths = (output.beam_indices >= 0).sum(1).tolist()
    rows = zip(written, lengths, output.sequences_scores.tolist(), strict=True)
    return [(tuple(tokens[:length]), score) for tokens, length, score in rows]
