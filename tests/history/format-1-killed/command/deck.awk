{ print "a =", $1 * {{x}}; print "Drag:", 1 - {{x}} + y }
