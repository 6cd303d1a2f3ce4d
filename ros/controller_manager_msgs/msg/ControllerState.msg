string name
string state
string type
string[] claimed_interfaces
