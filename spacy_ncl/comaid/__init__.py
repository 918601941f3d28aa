"""The COM-AID network, its Thinc wrapper and word pre-training. Private."""
