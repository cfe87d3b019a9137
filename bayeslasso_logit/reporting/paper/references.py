"""The works that a report may cite, by author and year."""

REFERENCES = {
    "Bartlett et al., 2015": "Bartlett JW, Seaman SR, White IR, Carpenter JR. Multiple "
    "imputation of covariates by fully conditional specification: accommodating the "
    "substantive model. Stat Methods Med Res. 2015;24:462–87.",
    "Cawley and Talbot, 2006": "Cawley GC, Talbot NLC. Gene selection in cancer "
    "classification using sparse logistic regression with Bayesian regularization. "
    "Bioinformatics. 2006;22:2348–55.",
    "Collins et al., 2024": "Collins GS, Moons KGM, Dhiman P, et al. TRIPOD+AI "
    "statement: updated guidance for reporting clinical prediction models that use "
    "regression or machine learning methods. BMJ. 2024;385:e078378.",
    "DeLong et al., 1988": "DeLong ER, DeLong DM, Clarke-Pearson DL. Comparing the "
    "areas under two or more correlated receiver operating characteristic curves: a "
    "nonparametric approach. Biometrics. 1988;44:837–45.",
    "Figueiredo, 2003": "Figueiredo MAT. Adaptive sparseness for supervised learning. "
    "IEEE Trans Pattern Anal Mach Intell. 2003;25:1150–9.",
    "Piironen et al., 2020": "Piironen J, Paasiniemi M, Vehtari A. Projective "
    "inference in high-dimensional problems: prediction and feature selection. "
    "Electron J Stat. 2020;14:2155–97.",
    "Riley et al., 2020": "Riley RD, Ensor J, Snell KIE, et al. Calculating the sample "
    "size required for developing a clinical prediction model. BMJ. 2020;368:m441.",
    "Vetrov et al., 2007": "Vetrov DP, Kropotov DA, Kurchin OV. A new method for "
    "training Bayesian logistic regression with a Laplace regulariser [in Russian]. "
    "In: Mathematical Methods of Pattern Recognition (MMRO-13). Moscow; 2007.",
    "Vickers and Elkin, 2006": "Vickers AJ, Elkin EB. Decision curve analysis: a novel "
    "method for evaluating prediction models. Med Decis Making. 2006;26:565–74.",
    "Yuan and Lin, 2006": "Yuan M, Lin Y. Model selection and estimation in regression "
    "with grouped variables. J R Stat Soc B. 2006;68:49–67.",
}


def cited(text: str) -> list[str]:
    """The full references for the citations in a text."""
    return [reference for key, reference in REFERENCES.items() if key in text]
