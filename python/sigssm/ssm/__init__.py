"""The state space model of SiGN-SSM: fitting it, and what follows from a fit."""
