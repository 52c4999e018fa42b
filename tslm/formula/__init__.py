"""Formula text: the syntax tree, the parser, R's way of printing and R's term algebra."""
