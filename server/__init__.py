"""The web page, and the views of both models that it is made of (`server.views`)."""
