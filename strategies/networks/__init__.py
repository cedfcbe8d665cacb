"""LSTM networks: one builder, one trainer, two kernels."""
