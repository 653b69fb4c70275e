"""Tables about genes and markers: functions, expression, genetic maps and predicted effects."""
