"""The smallest file that still looks right, or the original where there is none."""
