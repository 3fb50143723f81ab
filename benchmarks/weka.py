"""Weka's classifiers, timed inside a warm Java machine, so that its start and its reading of files do not count."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import Timing, Unavailable

_PROGRAM = """
import java.lang.management.ManagementFactory;
import weka.classifiers.Classifier;
import weka.core.Instances;

public class Timed {
    public static void main(String[] args) throws Exception {
        Instances all = new Instances(new java.io.BufferedReader(new java.io.FileReader(args[1])));
        all.setClassIndex(all.numAttributes() - 1);
        int cut = Integer.parseInt(args[2]);
        long best = Long.MAX_VALUE, spent = 0;
        int[] predicted = new int[all.numInstances() - cut];
        while (spent < 1.5e9) {
            Classifier model = (Classifier) Class.forName(args[0]).getConstructor().newInstance();
            long start = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
            model.buildClassifier(new Instances(all, 0, cut));
            for (int i = 0; i < predicted.length; i++)
                predicted[i] = (int) model.classifyInstance(all.instance(cut + i));
            long taken = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - start;
            best = Math.min(best, taken);
            spent += taken;
        }
        System.out.println(best / 1e9);
        for (int code : predicted) System.out.println(code);
    }
}
"""


def weka_predictions(classifier, X, y, X_new):
    """The quickest of the fits and predictions that 1.5 s allow. `y` holds codes from 0."""
    jar = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))
    if not jar.exists() or not shutil.which("javac"):
        raise Unavailable("needs a Java development kit and Weka (apt install weka default-jdk, or set WEKA_JAR)")
    header = [
        "@relation cohort",
        *(f"@attribute x{column} numeric" for column in range(X.shape[1])),
        f"@attribute class {{{','.join(map(str, range(y.max() + 1)))}}}",
        "@data",
    ]
    rows = np.c_[np.r_[X, X_new], np.r_[y, np.zeros(len(X_new))]]
    with tempfile.TemporaryDirectory() as folder:
        program, data = Path(folder, "Timed.java"), Path(folder, "cohort.arff")
        program.write_text(_PROGRAM)
        np.savetxt(data, rows, "%.9g", ",", header="\n".join(header), comments="")
        command = ["java", "-cp", jar, program, f"weka.classifiers.{classifier}", data, str(len(X))]
        seconds, *codes = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.split()
    return Timing(float(seconds), float(seconds), np.array(codes, int))
