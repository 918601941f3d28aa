"""The feedback store, and what a linker does with it. Private."""
