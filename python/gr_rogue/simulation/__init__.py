"""Simulated towns, as observations or as samples."""

from gr_rogue.simulation.observations import observe
from gr_rogue.simulation.scenario import Kind, Scenario, load_scenario
from gr_rogue.simulation.town import Town

__all__ = ["Kind", "Scenario", "Town", "load_scenario", "observe"]
