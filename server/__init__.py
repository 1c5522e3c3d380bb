"""The web page, and the views of the models that it is made of (`server.views`)."""
