"""The layout term, which arranges whole neighbourhoods as the data's distances have them."""
