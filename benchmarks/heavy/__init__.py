"""Matmul, convolution, attention, pooling, resize and top_k, beside the real peers."""
