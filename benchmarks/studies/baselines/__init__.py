"""The methods that the COM-AID paper compares itself with, each as a candidate generator."""
