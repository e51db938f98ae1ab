"""Entropy, divergences and their estimators, in bits."""

from fewbits.information.checked import entropy, js_divergence, kl_divergence, mutual_information

__all__ = ["entropy", "js_divergence", "kl_divergence", "mutual_information"]
