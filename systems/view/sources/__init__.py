"""What a view can watch: any world with positions, a simulation, or a world among streets."""
