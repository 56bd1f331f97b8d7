"""Color spaces, nearest colors, ICC profiles and CSS colors."""
