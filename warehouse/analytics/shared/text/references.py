"""The papers that the methods of several analyses cite."""

REML = "Gilmour AR, Thompson R, Cullis BR (1995) Biometrics 51:1440-1450."
HOLLAND = "Holland JB, Nyquist WE, Cervantes-Martínez CT (2003) Plant Breeding Reviews 22:9-112."
CULLIS = (
    "Cullis BR, Smith AB, Coombes NE (2006) Journal of Agricultural, Biological, and Environmental "
    "Statistics 11:381-393."
)
DEREGRESSION = "Garrick DJ, Taylor JF, Fernando RL (2009) Genetics Selection Evolution 41:55."
KINSHIP = "Yang J, Lee SH, Goddard ME, Visscher PM (2011) American Journal of Human Genetics 88:76-82."
EMMAX = "Kang HM, Sul JH, Service SK, et al. (2010) Nature Genetics 42:348-354."
FDR = "Benjamini Y, Hochberg Y (1995) Journal of the Royal Statistical Society B 57:289-300."
GOWER = "Gower JC (1971) Biometrics 27:857-871."
NEI = "Nei M (1972) American Naturalist 106:283-292."
WEIR = "Weir BS, Cockerham CC (1984) Evolution 38:1358-1370."
VANRADEN = "VanRaden PM (2008) Journal of Dairy Science 91:4414-4423."
SAITOU = "Saitou N, Nei M (1987) Molecular Biology and Evolution 4:406-425."
