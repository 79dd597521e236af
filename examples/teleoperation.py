"""Hold the right trigger, and the arm's tool moves as your hand does. The controller buzzes when it cannot reach."""

from pathlib import Path

import newton
import newton.ik as ik
import numpy as np
import warp as wp

import xrviewer


def teleoperate(viewer):
    builder = newton.ModelBuilder()
    builder.add_ground_plane()
    builder.add_urdf(str(Path(__file__).with_name("arm.urdf")))
    model = builder.finalize()
    state, tool = model.state(), model.body_label.index("arm/tool")
    newton.eval_fk(model, model.joint_q, model.joint_qd, state)
    viewer.set_model(model)
    viewer.set_camera(wp.vec3(0.3, -1.0, 1.6), pitch=-25, yaw=95)

    goal = wp.array(state.body_q.numpy()[[tool], :3], dtype=wp.vec3)
    limits = ik.IKObjectiveJointLimit(model.joint_limit_lower, model.joint_limit_upper, weight=10.0)
    objectives = [ik.IKObjectivePosition(tool, wp.vec3(), goal), limits]
    solver = ik.IKSolver(model, 1, objectives, jacobian_mode=ik.IKJacobianType.ANALYTIC)
    angles = model.joint_q.reshape((1, -1))

    time, clutch = 0.0, None
    while viewer.is_running():
        hand, tip = viewer.right, state.body_q.numpy()[tool, :3]
        if hand and hand.trigger > 0.5:
            clutch = tip - hand.position if clutch is None else clutch
            if np.linalg.norm(goal.numpy()[0] - tip) > 0.05:
                viewer.vibrate("right", strength=0.4, seconds=0.02)
            goal.assign([hand.position + clutch])
            solver.step(angles, angles, iterations=8)
            newton.eval_fk(model, model.joint_q, model.joint_qd, state)
        else:
            clutch = None
            goal.assign([tip])
        viewer.begin_frame(time := time + 1 / 60)
        viewer.log_state(state)
        viewer.log_points("goal", goal, radii=0.015, colors=(0.1, 0.8, 1.0))
        viewer.end_frame()


if __name__ == "__main__":
    teleoperate(xrviewer.ViewerXR())
