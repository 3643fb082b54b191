"""Still pictures and videos, drawn by Matplotlib."""
