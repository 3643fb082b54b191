"""What a building does to people: exits, gates, stairs and crossings."""
