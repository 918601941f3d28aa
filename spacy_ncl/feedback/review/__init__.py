"""The review page, tables of answers, and the controller of retraining. Private."""
