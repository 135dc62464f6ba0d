"""What every other part stands on: errors, progress, spans, the chunk loop and kernels."""
