"""Numerical routines: arrays in, a named result out."""
