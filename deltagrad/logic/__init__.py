"""Step units as logic: gates, Boolean expressions and shapes. All are ordinary `nn.Network`s."""

from deltagrad.logic.boolean import gate, gates, network, truth_table
from deltagrad.logic.regions import region

__all__ = ["gate", "gates", "network", "region", "truth_table"]
