"""Tables, audio and files for other tools."""
