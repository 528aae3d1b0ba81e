"""The parts of a report, and the formats that they are written in."""
