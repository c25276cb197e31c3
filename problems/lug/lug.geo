// A tapered plate of 120 mm, clamped at its root and loaded at its tip.
SetFactory("OpenCASCADE");
Point(1) = {0, {{-root / 2}}, 0};
Point(2) = {120, {{-tip / 2}}, 0};
Point(3) = {120, {{tip / 2}}, 0};
Point(4) = {0, {{root / 2}}, 0};
Line(1) = {1, 2}; Line(2) = {2, 3}; Line(3) = {3, 4}; Line(4) = {4, 1};
Curve Loop(1) = {1, 2, 3, 4};
Plane Surface(1) = {1};

If ({{hole != 'none'}})
  Disk(2) = { {{centre}}, 0, 0, {{reach}}, {{radius}} };
  BooleanDifference{ Surface{1}; Delete; }{ Surface{2}; Delete; }
EndIf

Physical Surface("PLATE") = Surface{:};
Mesh.MeshSizeMax = {{mesh=4}};
Mesh.MeshSizeFromCurvature = 12;
Mesh.ElementOrder = 2;
