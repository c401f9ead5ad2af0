"""The units of time: samples at 16 kHz, and frames of 20 ms."""

SAMPLE_RATE = 16_000
FRAME_RATE = 50
FRAME_SAMPLES = SAMPLE_RATE // FRAME_RATE
