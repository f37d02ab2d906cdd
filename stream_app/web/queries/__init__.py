"""What the API and the console ask of the state. Nothing here knows HTTP."""
