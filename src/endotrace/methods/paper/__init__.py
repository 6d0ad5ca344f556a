"""The stages of Yue and Tagare's method."""
