name: "Nav2 base"
