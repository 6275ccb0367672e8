"""Fits a straight line to made-up points, and logs its loss as a real training run would."""
import random

STEPS = 200
BATCH = 32
MAX_GRADIENT = 10.0
LEARNING_RATE = 0.1

random.seed(1)
weight = 0.0
for step in range(1, STEPS + 1):
    inputs = [random.gauss(0, 1) for _ in range(BATCH)]
    labels = [3 * x + random.gauss(0, 0.5) for x in inputs]
    if step == 60:
        labels[0] = 1000.0  # Real data has bad labels too.

    errors = [weight * x - label for x, label in zip(inputs, labels)]
    gradient = sum(2 * error * x for error, x in zip(errors, inputs)) / BATCH
    gradient = max(-MAX_GRADIENT, min(gradient, MAX_GRADIENT))
    weight -= LEARNING_RATE * gradient
    print(f"step {step} loss {sum(error * error for error in errors) / BATCH:.4f}")
